        defdevice halves, $8000, 4, 3, 1
        device halves
        db $$                           ;= 03
        org $8000
        db $$                           ;= 01
