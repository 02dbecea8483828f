        device zxspectrum48
        bplist "a.ini" unreal
;> a.ini has x0=0x8000
;> a.ini has x0=0x1234
        org $8000
        setbp
        setbreakpoint $1234
