//! Running code with the processor's widest instructions.

/// Evaluates an expression with the token of a level's instructions, compiled once for each level.
/// SSE4.2 counts as the baseline: it gains little, and every level adds to the time of a build.
#[cfg(target_arch = "x86_64")]
macro_rules! at_level {
    ($level:expr, $simd:pat => $work:expr) => {{
        use fearless_simd::Simd;
        let level: fearless_simd::Level = $level;
        if let Some(token) = level.as_avx512() {
            token.vectorize(
                #[inline(always)]
                || {
                    let $simd = token;
                    $work
                },
            )
        } else if let Some(token) = level.as_avx2() {
            token.vectorize(
                #[inline(always)]
                || {
                    let $simd = token;
                    $work
                },
            )
        } else {
            let token = level.as_sse2().expect("every x86-64 processor has SSE2");
            token.vectorize(
                #[inline(always)]
                || {
                    let $simd = token;
                    $work
                },
            )
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! at_level {
    ($level:expr, $simd:pat => $work:expr) => {
        fearless_simd::dispatch!($level, $simd => $work)
    };
}

/// Defines methods that are always inlined, as they must be to take on their caller's target features.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}
