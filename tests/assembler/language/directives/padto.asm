; Not in sjasmplus. The test's host asks for one NOP for every 4 T-states.
        device zxspectrum48
        padto 8                         ;= 00 00
        db $                            ;= 02
