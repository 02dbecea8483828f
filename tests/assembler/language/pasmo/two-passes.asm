; After two passes, `first` is still worked out from a `second` of 0.
        db first                ;= 01
first   equ second+1
second  equ 2
        org 0
        org 2
        db 9                    ;= 00 09
        end
        db 1
