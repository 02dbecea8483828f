; Values are unsigned 16-bit numbers, and prefix operators bind loosely.
        dw -1+2, (0-2)/2, 70000, NOT 1+2                ;= FD FF FF 7F 70 11 FC FF
        db 1+1<<2, 1|2 XOR 3, 6 AND 3+1, 7 MOD 4        ;= 05 00 04 03
        db HIGH $1234+1, LOW $1234+$100                 ;= 12 34
        db 1 EQ 1, 1 NE 1, 1 LT 2, 0-1 GT 2, !0         ;= FF 00 FF FF FF
        db 1 ? 2 : nowhere, 0 && nowhere, 1 || 1/0      ;= 02 00 FF
        db &H1F, &O17, &X11, &1F, #1F, 0x1F             ;= 1F 0F 03 1F 1F 1F
        db 1Fh, 11b, 17q, 10d, %1$01                    ;= 1F 03 0F 0A 05
        defm "\x41\101\n", 'a\n', 'it''s'               ;= 41 41 0A 61 5C 6E 69 74 27 73
        defw $, $                                       ;= 2B 00 2B 00
        defb DEFINED later                              ;= 00
later   defs 2,7                                        ;= 07 07
        ld a,(ix-1+2)                                   ;= DD 7E FD
        ld a,[hl]                                       ;= 7E
        out [254],a                                     ;= D3 FE
