;       takt80 build main.asm -o @IMAGE@
;       takt80 check main.asm           verifies the contracts, which are the comments with an @
;       takt80 profile main.asm         shows where the frame goes

;@ target @TARGET@

        sldopt comment WPMEM, LOGPOINT, ASSERTION       ; passes these comments on to DeZog
