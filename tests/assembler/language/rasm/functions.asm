; Angles are in degrees, and rasm's pi decides how a half is rounded.
        db sin(30), cos(60), sin(270)*100, pi*10        ;= 01 00 9C 1F
        db asin(0.5), acos(0.5), atan(1)                ;= 1E 3C 2D
        db int(2.5), floor(-1.5), ceil(1.1), abs(-3)    ;= 03 FE 02 03
        db frac(2.25)*8, sqrt(81), ln(10), exp(2)       ;= 02 09 02 07
        db log10(100), pow(2,5), pow2(3), hypot(3,4)    ;= 02 20 08 05
        db fmod(7,4), fmin(1,2), fmax(1,2), fdim(5,3)   ;= 03 01 02 02
        db clamp(9,1,5), lerp(10,20,0.3), fstep(5,4)    ;= 05 0D 00
        db isless(1,2), isgreater(1,2), ldexp(3,2)      ;= 01 00 0C
        db lo(#1234), hi(#1234), getr(#123)             ;= 34 12 02
        dw setr(2)+setv(1)+setb(3)                      ;= 23 01
        db s2h_ink(0), s2h_ink(26), h2s_ink(#4B)        ;= 54 4B 1A
        db psgvalue(100), peek(0), is_register('hl')    ;= 0C 01 01
        db filesize('sixteen.dat'), filebyte('sixteen.dat',2) ;= 10 32
        db getnop('ldi : djnz'), gettick('ld a,(hl)')   ;= 09 07
        db getsize('ld ix,0'), getnop('call 0')         ;= 04 03
