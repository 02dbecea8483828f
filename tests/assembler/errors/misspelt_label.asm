draw_sprite:
        ret
        call draw_sprit
