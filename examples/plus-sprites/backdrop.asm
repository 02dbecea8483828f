; The sunset, in mode 0. It is worked out as the program is assembled, and loaded straight into the screen.

        org CPC_SCREEN
        lua allpass
        local SKY_PENS, STAR, SUN, FAR_HILL = 10, 10, 11, 12
        local dither = {0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5}
        local function ridge(x, seed)
          return 9 * math.abs(math.sin(x / 17 + seed)) + 4 * math.abs(math.sin(x / 7.3 + 2 * seed))
        end
        local function pen(x, y)
          if y > 177 + ridge(x, 4) / 2 then return FAR_HILL + 2 end
          if y > 163 + ridge(x * 1.3, 2) then return FAR_HILL + 1 end
          if y > 147 + 1.4 * ridge(x, 1) then return FAR_HILL end
          if (2 * (x - 108)) ^ 2 + (y - 158) ^ 2 < 30 ^ 2 then return SUN end
          if y < 110 and (x * 7919 + y * 104729 + x * y * 31) % 211 == 0 then return STAR end
          local shade = (y / 160) ^ 1.4 * (SKY_PENS - 1) + dither[y % 4 * 4 + x % 4 + 1] / 16
          return math.min(math.floor(shade), SKY_PENS - 1)
        end
        local function spread(pen)
          return (pen & 1) << 6 | (pen & 2) << 1 | (pen & 4) << 2 | (pen & 8) >> 3
        end
        for offset = 0, 0x3FCF do
          local byte = offset % 0x800
          local x, y = byte % 80 * 2, byte // 80 * 8 + offset // 0x800
          sj.add_byte(spread(pen(x, y)) << 1 | spread(pen(x + 1, y)))
        end
        endlua
