        device zxspectrum128
        org $4000
        db $$                           ;= 05
        org $8000
        db $$                           ;= 02
