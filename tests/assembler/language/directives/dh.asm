        dh 01A0                         ;= 01 A0
        defh "02 B0"                    ;= 02 B0
        hex 03, C0                      ;= 03 C0
