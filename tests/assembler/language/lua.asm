        org $100
start
        define WIDTH 3
        lua allpass
            for step = 1, _c("WIDTH") do sj.add_byte(step * step) end
        endlua                  ;= 01 04 09
        lua allpass
            _pc("ld a," .. 6 * 7)
            _pl("made: jr made")
            sj.add_word(sj.get_label("start") + sj.current_address)
            sj.insert_label("answer", 9)
            sj.insert_define("TEXT", '"z"')
        endlua                  ;= 3E 2A 18 FE 07 02
        db answer, TEXT         ;= 09 7A
