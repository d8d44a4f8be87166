// Written by scripts/fit_polynomials.py.
#pragma once

#include "ck/utility/elementary/float_format.hpp"

namespace ck::detail::elementary {

/// (e^x - 1 - x) / x^2, for |x| <= ln(2) / 2.
CK_HOST_DEVICE float exp_series(float x) {
  return polynomial(x, 5.00000000e-01f, 1.66665768e-01f, 4.16665499e-02f, 8.36320388e-03f,
                    1.39267116e-03f);
}
CK_HOST_DEVICE double exp_series(double x) {
  return polynomial(x, 5.0000000000000000e-01, 1.6666666666666671e-01, 4.1666666666666671e-02,
                    8.3333333333261116e-03, 1.3888888888882889e-03, 1.9841269874903766e-04,
                    2.4801587327845218e-05, 2.7557255294799347e-06, 2.7557271174573491e-07,
                    2.5105260854637026e-08, 2.0915602937466240e-09);
}

/// (sinh(a) - a) / a^3 at x = a^2, for a <= 1.
CK_HOST_DEVICE float sinh_series(float x) {
  return polynomial(x, 1.66666754e-01f, 8.33176273e-03f, 2.02588849e-04f);
}
CK_HOST_DEVICE double sinh_series(double x) {
  return polynomial(x, 1.6666666666666666e-01, 8.3333333333332985e-03, 1.9841269841324198e-04,
                    2.7557319191381816e-06, 2.5052117695907823e-08, 1.6057679623801638e-10,
                    7.7461785930188273e-13);
}

/// 2 (atanh(a) - a) / a^3 at x = a^2, for a <= 3 - sqrt(8).
CK_HOST_DEVICE float atanh_series(float x) {
  return polynomial(x, 6.66666850e-01f, 3.99887784e-01f, 2.95800462e-01f);
}
CK_HOST_DEVICE double atanh_series(double x) {
  return polynomial(x, 6.6666666666666696e-01, 3.9999999999899449e-01, 2.8571428626001427e-01,
                    2.2222211130560726e-01, 1.8182889433757515e-01, 1.5331711346672997e-01,
                    1.4616576421644387e-01);
}

/// (sin(a) - a) / a^3 at x = a^2, for a a little past pi / 4.
CK_HOST_DEVICE float sine_series(float x) {
  return polynomial(x, -1.66666667e-01f, 8.33333016e-03f, -1.98392841e-04f, 2.71592992e-06f);
}
CK_HOST_DEVICE double sine_series(double x) {
  return polynomial(x, -1.6666666666666666e-01, 8.3333333333333315e-03, -1.9841269841264941e-04,
                    2.7557319219243677e-06, -2.5052106199361819e-08, 1.6058526388142101e-10,
                    -7.5863895547052151e-13);
}

/// (cos(a) - 1) / a^2 at x = a^2, for a a little past pi / 4.
CK_HOST_DEVICE float cosine_series(float x) {
  return polynomial(x, -4.99999999e-01f, 4.16666318e-02f, -1.38867082e-03f, 2.43643255e-05f);
}
CK_HOST_DEVICE double cosine_series(double x) {
  return polynomial(x, -5.0000000000000000e-01, 4.1666666666666637e-02, -1.3888888888880567e-03,
                    2.4801587293531266e-05, -2.7557315510146373e-07, 2.0875877853611311e-09,
                    -1.1367476269782768e-11);
}

/// erf(a) / a - 1 at x = a^2, for a <= 1.
CK_HOST_DEVICE float erf_series(float x) {
  return polynomial(x, 1.28379166e-01f, -3.76126267e-01f, 1.12835947e-01f, -2.68542120e-02f,
                    5.18908742e-03f, -8.01686429e-04f, 7.87587506e-05f);
}
CK_HOST_DEVICE double erf_series(double x) {
  return polynomial(x, 1.2837916709551256e-01, -3.7612638903183543e-01, 1.1283791670945006e-01,
                    -2.6866170643237770e-02, 5.2239776071164225e-03, -8.5483259753896918e-04,
                    1.2055294904839707e-04, -1.4924736907419661e-05, 1.6447424703317362e-06,
                    -1.6208483801871705e-07, 1.3720064546777686e-08, -7.7958988270021425e-10);
}

/// (a + 4) scaled_normal_tail(a) at x = (a - 4) / (a + 4).
CK_HOST_DEVICE float normal_tail_series(float x) {
  return polynomial(x, 7.55285139e-01f, -6.07896599e-01f, 3.87136681e-01f, -1.86523177e-01f,
                    6.04063180e-02f, -7.52617463e-03f, -3.52211736e-03f, 1.56789091e-03f,
                    1.91483040e-04f, -1.24448012e-04f);
}
CK_HOST_DEVICE double normal_tail_series(double x) {
  return polynomial(x, 7.5528513041575152e-01, -6.0789664197189175e-01, 3.8713740074221886e-01,
                    -1.8652185795969414e-01, 6.0396574890699217e-02, -7.5401889655933689e-03,
                    -3.4796923622377172e-03, 1.6308184418963069e-03, 1.3334425397224607e-04,
                    -2.3109481837971441e-04, -1.9078662743577929e-06, 3.5144181514659078e-05,
                    7.1500475721735928e-07, -5.9188940231103762e-06, -6.2513050004992439e-07,
                    1.0198077450745419e-06, 2.6368087235262826e-07, -1.5426711733145788e-07,
                    -7.6380381492544833e-08, 1.4581515502012288e-08, 1.3924579845074624e-08,
                    7.1769964404471409e-11, -9.6571557185163343e-10);
}

}  // namespace ck::detail::elementary
