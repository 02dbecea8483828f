; Not in sjasmplus. "MV - CPC", 40 tracks of $1300 bytes on one side, and a first sector that is filled with $E5.
        emptydsk "a.dsk", standard
;> a.dsk at 0 4D 56 20 2D 20 43 50 43
;> a.dsk at 48 28 01 00 13
;> a.dsk at 512 E5 E5 E5 E5
