size    equ 300
        assert size <= 256, the table must fit one page
