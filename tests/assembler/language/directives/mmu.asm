        device zxspectrum128
        mmu 3 n, 3, $FFFF
        db $$                           ;= 03
        db $$                           ;= 04
        dw $                            ;= 01 C0
