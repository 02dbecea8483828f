        module inner
        db outer                        ;= 01
        endmodule
outer   equ 1
;>sjasmplus lists_names_tried.sym has inner.outer:
;>takt80 lists_names_tried.sym lacks inner.outer:
