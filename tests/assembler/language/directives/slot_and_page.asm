        device zxspectrum128
        slot 2
        page 6
        org $8000
        db $$                           ;= 06
