        assert 2 > 1
        db 1                            ;= 01
