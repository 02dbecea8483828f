        device zxspectrumnext
        org $8000
here    nop                             ;= 00
        cspectmap "a.map"
;> a.map has 00008000 00008000 00 HERE
