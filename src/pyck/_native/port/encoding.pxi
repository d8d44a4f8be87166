# EncodingValue: a tile distribution encoding, as the value that ck_tile's templates compute with.

from libcpp.vector cimport vector


cdef extern from "pyck/_native/port/encoding.hpp" nogil:
    cdef struct TileFactor "ck_tile::detail::Factor":
        int32_t major
        int32_t minor

    cdef struct TileFlaw "ck_tile::detail::Flaw":
        int kind
        TileFactor factor

    cdef struct QuadMatch "ck_tile::detail::QuadMatch":
        bint dims_valid
        bint suffix_valid_dim0
        bint suffix_valid_dim1
        bint ps_mapping_valid
        bint ys_mapping_valid

    cdef cppclass TileEncoding "pyck::encoding::Encoding":
        vector[vector[int32_t]] lengths
        vector[vector[TileFactor]] ps
        vector[TileFactor] ys
        int32_t NDimX()
        TileFlaw FindFlaw()
        int32_t LengthOfX(int32_t)
        int32_t LengthOfFactor "LengthOf"(TileFactor)
        int32_t LengthOfFactors "LengthOf"(const vector[TileFactor]&)

    QuadMatch match_quad "ck_tile::detail::match_quad"(
        const TileEncoding&, const TileEncoding&
    ) except +
    TileEncoding transposed_encoding "ck_tile::detail::transposed"(
        const TileEncoding&, const TileEncoding&, const TileEncoding&
    ) except +
    TileEncoding quad_encoding "pyck::encoding::quad"(size_t, int32_t, bint) except +
    int32_t find_lane_group_size "pyck::encoding::find_lane_group_size"(
        const TileEncoding&, size_t, bint
    ) except +
    void map_tile_indices "pyck::encoding::map_indices"(
        const TileEncoding&, size_t, const int32_t*, int32_t*, int32_t*
    ) except +


cdef int fill_factors(vector[TileFactor]& factors, pairs) except -1:
    cdef TileFactor factor
    for factor.major, factor.minor in pairs:
        factors.push_back(factor)
    return 0


cdef list from_factors(const vector[TileFactor]& factors):
    return [(factors[i].major, factors[i].minor) for i in range(factors.size())]


@cython.final
cdef class EncodingValue:
    cdef TileEncoding value

    def __init__(self, lengths, ps, ys):
        for row in lengths:
            append_int32s(self.value.lengths, row)
        for owned in ps:
            self.value.ps.resize(self.value.ps.size() + 1)
            fill_factors(self.value.ps.back(), owned)
        fill_factors(self.value.ys, ys)

    @staticmethod
    def quad(size_t item_bytes, int32_t lanes, bint output):
        cdef EncodingValue result = EncodingValue.__new__(EncodingValue)
        result.value = quad_encoding(item_bytes, lanes, output)
        return result

    def parts(self):
        ps = [from_factors(self.value.ps[k]) for k in range(self.value.ps.size())]
        return self.value.lengths, ps, from_factors(self.value.ys)

    def find_flaw(self):
        cdef TileFlaw flaw = self.value.FindFlaw()
        return flaw.kind, (flaw.factor.major, flaw.factor.minor)

    def x_p_y_lengths(self):
        cdef TileEncoding* e = &self.value
        return (
            [e.LengthOfX(dim) for dim in range(e.NDimX())],
            [e.LengthOfFactors(e.ps[k]) for k in range(e.ps.size())],
            [e.LengthOfFactor(e.ys[k]) for k in range(e.ys.size())],
        )

    def map_indices(self, size_t count, uintptr_t ps_ys, uintptr_t xs, uintptr_t rs):
        with nogil:
            map_tile_indices(self.value, count, <int32_t*>ps_ys, <int32_t*>xs, <int32_t*>rs)

    def match_quad(self, EncodingValue quad not None):
        return match_quad(self.value, quad.value)

    def find_lane_group_size(self, size_t item_bytes, bint output):
        return find_lane_group_size(self.value, item_bytes, output)

    def transposed(self, EncodingValue source not None, EncodingValue target not None):
        cdef EncodingValue result = EncodingValue.__new__(EncodingValue)
        result.value = transposed_encoding(self.value, source.value, target.value)
        return result
