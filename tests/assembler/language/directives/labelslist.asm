        device zxspectrum128
        org $8000
here    nop                             ;= 00
        labelslist "a.l"
;> a.l has 02:0000 here
