        device zxspectrum128
        mmu 3 e, 1
        org $FFF0
        ds 20, 1
