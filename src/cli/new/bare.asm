        org 0
start:  call update             ;@ time <= 1 frames
        jr start

; Counts the frames.
update: ld hl,(count)
        inc hl
        ld (count),hl
        ret

count:  dw 0
