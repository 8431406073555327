const TAPS: usize = 256;
const SAMPLES: usize = 52_000_000;

fn far_end() -> Vec<f32> {
    let mut state = 7u32;
    let next = |_| {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        (state >> 8) as f32 / 8388608.0 - 1.0
    };
    (0..SAMPLES).map(next).collect()
}

fn predict(weights: &[f32], window: &[f32]) -> f32 {
    let mut lanes = [0f32; 16];
    for (w, x) in weights.chunks_exact(16).zip(window.chunks_exact(16)) {
        for k in 0..16 {
            lanes[k] += w[k] * x[k];
        }
    }
    lanes.iter().sum()
}

// Each step needs the weights from the step before it.
fn cancel(signal: &[f32]) -> f64 {
    let mut weights = [0f32; TAPS];
    let mut residual = 0f64;
    for (t, window) in signal.windows(TAPS).enumerate() {
        let microphone = 0.6 * window[40] - 0.2 * window[170] + 0.01 * signal[t / 2];
        let error = microphone - predict(&weights, window);
        for (w, x) in weights.iter_mut().zip(window) {
            *w += 0.001 * error * x;
        }
        residual += f64::from(error * error);
    }
    residual / signal.len() as f64
}

fn main() {
    println!("residual {:.6}", cancel(&far_end()));
}
