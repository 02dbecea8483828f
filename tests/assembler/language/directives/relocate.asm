        org $100
        relocate_start
here    jp here                         ;= C3 00 01
        ld hl,$100                      ;= 21 00 01
        relocate_end
        relocate_table                  ;= 01 01
