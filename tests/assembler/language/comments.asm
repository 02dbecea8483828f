        db 1 // 2               ;= 01
        db /* 1 /* 2 */ */ 3    ;= 03
        db ";", ':' : nop       ;= 3B 3A 00
        ex af,af' : nop         ;= 08 00
/*
        db 4
*/
        db 5, \
           6                    ;= 05 06
        end
        db 7
