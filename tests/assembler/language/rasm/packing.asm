; Labels after a section move with its packed size. A section that packing would lengthen is stored as it is.
        org #100
        dw after                                        ;= 
        lz48
        db 'abcXabcYabcZabc'
        ds 300,7
        lzclose
after   dw after
        lz49
        db 1,2,3,4,5,6,7,8,9 : ds 300 : db 2,3,4,5
        lzclose
        lz48 : db 'xyz' : lzclose
last    nop
        if 0 : lzx0 : lzx0b : inczx0 'part.inc' : inczx0b 'part.inc' : endif
                                                        ;= 15 01 61 30 62 63 58 03 10 59 07 10 5A 0B 1F 07 FF 1A 00 00 FF 15 01 01 7F 02 02 03 04 05 06 07 08 09 00 FF 1A 00 81 33 00 FF 78 79 7A 00
