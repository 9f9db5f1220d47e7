//! Thin wrappers over the intrinsics, so that each baseline is written once for every width.
#![expect(unsafe_code, reason = "the baseline kernels are written in intrinsics")]

use std::ops::{Add, Div, Mul, Sub};

/// One or more lanes of `f64`.
pub trait Simd:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// How many lanes.
    const LANES: usize;

    /// `value` in every lane.
    fn splat(value: f64) -> Self;
    /// `self * b + c`.
    fn fma(self, b: Self, c: Self) -> Self;
    /// `self * b - c`.
    fn fms(self, b: Self, c: Self) -> Self;
    /// `c - self * b`.
    fn fnma(self, b: Self, c: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// `self`, negated where the lowest bit of `parity` is set.
    fn flip(self, parity: Self) -> Self;

    /// The lanes at `pointer`.
    ///
    /// # Safety
    /// They must be readable.
    #[inline(always)]
    unsafe fn load(pointer: *const f64) -> Self {
        // SAFETY: every implementor is plain doubles, and the caller vouches for the place.
        unsafe { pointer.cast::<Self>().read_unaligned() }
    }

    /// Writes the lanes at `pointer`.
    ///
    /// # Safety
    /// They must be writable.
    #[inline(always)]
    unsafe fn store(self, pointer: *mut f64) {
        // SAFETY: as for `load`.
        unsafe { pointer.cast::<Self>().write_unaligned(self) }
    }

    /// The first lane.
    #[inline(always)]
    fn first(self) -> f64 {
        // SAFETY: every implementor starts with a double.
        unsafe { std::mem::transmute_copy(&self) }
    }
}

impl Simd for f64 {
    const LANES: usize = 1;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
    #[inline(always)]
    fn fms(self, b: Self, c: Self) -> Self {
        self.mul_add(b, -c)
    }
    #[inline(always)]
    fn fnma(self, b: Self, c: Self) -> Self {
        (-self).mul_add(b, c)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
    #[inline(always)]
    fn flip(self, parity: Self) -> Self {
        f64::from_bits(self.to_bits() ^ parity.to_bits() << 63)
    }
}

/// Work that is generic in the vector type. Its `run` must be `#[inline(always)]`.
pub trait Job {
    /// What it gives.
    type Output;

    /// Does the work with vectors of type `V`.
    fn run<V: Simd>(self) -> Self::Output;
}

/// Runs `job` on vectors of `width` lanes, or gives `None` if there are no such baselines here.
pub fn dispatch<J: Job>(width: usize, job: J) -> Option<J::Output> {
    #[cfg(target_arch = "x86_64")]
    return x86::dispatch(width, job);
    #[cfg(not(target_arch = "x86_64"))]
    (width == 1).then(|| job.run::<f64>())
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Add, Div, Job, Mul, Simd, Sub};

    macro_rules! vector {
        ($name:ident($inner:ty; $lanes:literal), $splat:ident, $sqrt:ident, $flip:expr,
         operators: [$($trait:ident $method:ident $operator:ident),*], fused: [$($fused:ident $intrinsic:ident),*]) => {
            #[derive(Clone, Copy)]
            struct $name($inner);

            $(impl $trait for $name {
                type Output = Self;

                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    // SAFETY: the type is private, and `dispatch` checks the processor before it is used.
                    Self(unsafe { $operator(self.0, other.0) })
                }
            })*

            impl Simd for $name {
                const LANES: usize = $lanes;

                #[inline(always)]
                fn splat(value: f64) -> Self {
                    // SAFETY: as for the operators.
                    Self(unsafe { $splat(value) })
                }
                $(#[inline(always)]
                fn $fused(self, b: Self, c: Self) -> Self {
                    // SAFETY: as for the operators.
                    Self(unsafe { $intrinsic(self.0, b.0, c.0) })
                })*
                #[inline(always)]
                fn sqrt(self) -> Self {
                    // SAFETY: as for the operators.
                    Self(unsafe { $sqrt(self.0) })
                }
                #[inline(always)]
                fn flip(self, parity: Self) -> Self {
                    // SAFETY: as for the operators.
                    Self(unsafe { $flip(self.0, parity.0) })
                }
            }
        };
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512dq")]
    fn flip_512(value: __m512d, parity: __m512d) -> __m512d {
        _mm512_xor_pd(value, _mm512_castsi512_pd(_mm512_slli_epi64::<63>(_mm512_castpd_si512(parity))))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn flip_256(value: __m256d, parity: __m256d) -> __m256d {
        _mm256_xor_pd(value, _mm256_castsi256_pd(_mm256_slli_epi64::<63>(_mm256_castpd_si256(parity))))
    }

    vector!(F64x8(__m512d; 8), _mm512_set1_pd, _mm512_sqrt_pd, flip_512,
        operators: [Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd, Div div _mm512_div_pd],
        fused: [fma _mm512_fmadd_pd, fms _mm512_fmsub_pd, fnma _mm512_fnmadd_pd]);
    vector!(F64x4(__m256d; 4), _mm256_set1_pd, _mm256_sqrt_pd, flip_256,
        operators: [Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd],
        fused: [fma _mm256_fmadd_pd, fms _mm256_fmsub_pd, fnma _mm256_fnmadd_pd]);

    #[target_feature(enable = "avx512f,avx512dq,avx512vl,fma")]
    fn with_avx512<V: Simd, J: Job>(job: J) -> J::Output {
        job.run::<V>()
    }

    #[target_feature(enable = "avx2,fma")]
    fn with_avx2<V: Simd, J: Job>(job: J) -> J::Output {
        job.run::<V>()
    }

    pub(super) fn dispatch<J: Job>(width: usize, job: J) -> Option<J::Output> {
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let avx512 = is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512vl");
        // SAFETY: each arm has checked for the features that it enables.
        unsafe {
            match width {
                8 if avx512 => Some(with_avx512::<F64x8, J>(job)),
                4 if avx2 => Some(with_avx2::<F64x4, J>(job)),
                1 if avx2 => Some(with_avx2::<f64, J>(job)),
                _ => None,
            }
        }
    }
}

/// Evaluates `$body` for each index below a constant count, with no closure that might not be inlined.
macro_rules! each {
    ($index:ident < $count:expr, $zero:expr => $body:expr) => {{
        let mut items = [$zero; $count];
        for ($index, item) in items.iter_mut().enumerate() {
            *item = $body;
        }
        items
    }};
}
pub(super) use each;

/// Several independent vectors, whose operations are interleaved to hide their latency.
#[derive(Clone, Copy)]
pub struct Pack<V, const N: usize>([V; N]);

macro_rules! pack_operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<V: Simd, const N: usize> $trait for Pack<V, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each!(i < N, self.0[0] => self.0[i].$method(other.0[i])))
            }
        }
    )*};
}
pack_operators!(Add add, Sub sub, Mul mul, Div div);

macro_rules! pack_methods {
    ($($method:ident($($argument:ident),*)),*) => {$(
        #[inline(always)]
        fn $method(self, $($argument: Self),*) -> Self {
            Self(each!(i < N, self.0[0] => self.0[i].$method($($argument.0[i]),*)))
        }
    )*};
}

impl<V: Simd, const N: usize> Simd for Pack<V, N> {
    const LANES: usize = N * V::LANES;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self([V::splat(value); N])
    }

    pack_methods!(fma(b, c), fms(b, c), fnma(b, c), sqrt(), flip(parity));
}
