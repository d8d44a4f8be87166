// The whole utility vocabulary.
#pragma once

#include "ck/ck.hpp"
#include "ck/utility/data_type.hpp"
#include "ck/utility/dynamic_buffer.hpp"
#include "ck/utility/functional.hpp"
#include "ck/utility/magic_division.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/multi_index.hpp"
#include "ck/utility/number.hpp"
#include "ck/utility/sequence.hpp"
#include "ck/utility/sequence_algorithms.hpp"
#include "ck/utility/static_buffer.hpp"
#include "ck/utility/thread_group.hpp"
#include "ck/utility/tuple.hpp"
#include "ck/utility/tuple_helper.hpp"
#include "ck/utility/type.hpp"
#include "ck/utility/type_convert.hpp"
