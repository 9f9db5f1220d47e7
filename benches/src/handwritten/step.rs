//! The coefficients of Cooper and Verner's scheme, as a hand-written solver lists them.

const R: f64 = 4.58257569495584;

/// For each stage after the first, and then for the step, the slopes that it adds and their weights.
#[rustfmt::skip]
pub(super) const RK8: [&[(usize, f64)]; 11] = [
    &[(0, 0.5)],
    &[(0, 0.25), (1, 0.25)],
    &[(0, 1. / 7.), (1, (-7. - 3. * R) / 98.), (2, (21. + 5. * R) / 49.)],
    &[(0, (11. + R) / 84.), (2, (18. + 4. * R) / 63.), (3, (21. - R) / 252.)],
    &[(0, (5. + R) / 48.), (2, (9. + R) / 36.), (3, (-231. + 14. * R) / 360.), (4, (63. - 7. * R) / 80.)],
    &[(0, (10. - R) / 42.), (2, (-432. + 92. * R) / 315.), (3, (633. - 145. * R) / 90.), (4, (-504. + 115. * R) / 70.),
      (5, (63. - 13. * R) / 35.)],
    &[(0, 1. / 14.), (4, (14. - 3. * R) / 126.), (5, (13. - 3. * R) / 63.), (6, 1. / 9.)],
    &[(0, 1. / 32.), (4, (91. - 21. * R) / 576.), (5, 11. / 72.), (6, (-385. - 75. * R) / 1152.),
      (7, (63. + 13. * R) / 128.)],
    &[(0, 1. / 14.), (4, 1. / 9.), (5, (-733. - 147. * R) / 2205.), (6, (515. + 111. * R) / 504.),
      (7, (-51. - 11. * R) / 56.), (8, (132. + 28. * R) / 245.)],
    &[(4, (-42. + 7. * R) / 18.), (5, (-18. + 28. * R) / 45.), (6, (-273. - 53. * R) / 72.), (7, (301. + 53. * R) / 72.),
      (8, (28. - 28. * R) / 45.), (9, (49. - 7. * R) / 18.)],
    &[(0, 1. / 20.), (7, 49. / 180.), (8, 16. / 45.), (9, 49. / 180.), (10, 1. / 20.)],
];

/// Expands `$body` once for each stage, with `$stage` a constant, so that every weight is one too.
macro_rules! unrolled {
    ($stage:ident in [$($number:literal)*] $body:block) => {$({
        const $stage: usize = $number;
        $body
    })*};
}
pub(super) use unrolled;
