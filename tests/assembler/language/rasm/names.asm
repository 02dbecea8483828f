; Names ignore case. `.x` belongs to the label before it, and `@x` to the round.
        nolist : list : comz 'a comment'
Draw    nop
.Next   dw DRAW.next, draw                              ;= 00 01 00 00 00
        repeat 2
@again  dw @again
        rend                                            ;= 05 00 07 00
        module gfx
clear   dw clear
        endmodule
        dw gfx_clear                                    ;= 09 00 09 00
        let n=2
row{n}  dw row2, row{n+0}                               ;= 0D 00 0D 00
        enum key,4
        up
        down
        mend
        db key_up, key_down                             ;= 04 05
        noexport draw : enoexport draw
