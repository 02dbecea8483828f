;@ target zx48
        org $8000
start:  ld a,$90 : ld i,a : im 2
main:   ei
        halt                    ;@ every 1 frame // <b>halt</b>
        ld a,$FB : in a,($FE)
        bit 1,a : call z,explode
        rra : call nc,count
        ld a,(colour)
        or 16 : out ($FE),a
        call draw
        ld a,(colour) : out ($FE),a
        jr main

count:  ld a,(colour) : add a,1 : and 7 : ld (colour),a
        ret

;@ time <= 2000
draw:   ld b,100
        djnz $
        ret

explode: ld bc,3000
.wait:  dec bc : ld a,b : or c : jr nz,.wait
        dec a
        ret

colour: db 0
handler: ei : ret
        org $90FF
        dw handler
