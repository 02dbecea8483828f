        ld q,(ix+1)
        add ix,hl
        mul d,e
        bit 8,a
        ld a,(ix+200)
