#include "packed.h"

enum { RARE = 255 };

int unpack(int64_t size, float *out, Packed packed) {
    int64_t codes = 0, rares = 0;
    for (int64_t start = 0; start < size; start += 64) {
        uint64_t used = 0;
        for (int byte = 0; byte < 8 && start + 8 * byte < size; byte++)
            used |= (uint64_t)packed.used[start / 8 + byte] << 8 * byte;
        for (; used; used &= used - 1) {
            int64_t place = start + __builtin_ctzll(used);
            if (place >= size || codes == packed.code_count)
                return 0;
            int code = packed.codes[codes++];
            if (code == RARE && rares == packed.rare_count)
                return 0;
            out[place] = code == RARE ? packed.rare[rares++] : packed.common[code];
        }
    }
    return codes == packed.code_count && rares == packed.rare_count;
}
