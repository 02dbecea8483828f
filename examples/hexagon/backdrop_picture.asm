; The backdrop, 320 x 256 and column by column. A pixel holds no colour, but its angle and its distance from the centre.

        mmu WINDOW n, BACKDROP_BANK*2, WINDOW
        lua allpass
        if not backdrop then
          local turn, first_hub, hub_steps, bands = _c("TURN"), _c("HUB_INK"), _c("HUB_STEPS"), _c("HUB_BANDS")
          local hub_radius, black = _c("HUB_RADIUS"), _c("BLACK_INK")
          local dither = {0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5}
          backdrop = {}
          for x = 0, 319 do
            for y = 0, 255 do
              local across, up = x - 159.5, 127.5 - y
              local distance = math.sqrt(across * across + up * up)
              local angle = math.floor(math.atan(across, up) / (2 * math.pi) * turn)
              local band = math.floor(distance) - (hub_radius - bands)
              local ink = angle % (turn // 3)
              if band < 0 or (distance - 125) / 3.6 > dither[x % 4 * 4 + y % 4 + 1] then
                ink = black
              elseif band < bands then
                ink = first_hub + band * hub_steps + angle // 2 % hub_steps
              end
              backdrop[#backdrop + 1] = ink
            end
          end
        end
        for _, ink in ipairs(backdrop) do sj.add_byte(ink) end
        endlua
