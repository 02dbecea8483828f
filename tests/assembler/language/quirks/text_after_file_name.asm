        include "../parts/ret.inc""             ;=sjasmplus C9
        include "../parts/ret.inc" some words   ;=sjasmplus C9
        includelua "../parts/square.lua" again
;=takt80 error
