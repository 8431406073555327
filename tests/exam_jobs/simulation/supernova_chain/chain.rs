struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn modulus(z: f64, hubble: f64, braking: f64) -> f64 {
    25.0 + 5.0 * (299792.458 * z / hubble * (1.0 + 0.5 * (1.0 - braking) * z)).log10()
}

fn log_likelihood(data: &[(f64, f64)], hubble: f64, braking: f64) -> f64 {
    data.iter()
        .map(|&(z, seen)| -50.0 * (seen - modulus(z, hubble, braking)).powi(2))
        .sum()
}

fn main() {
    let mut random = Random(9);
    let data: Vec<_> = (1..=120)
        .map(|i| f64::from(i) / 400.0)
        .map(|z| (z, modulus(z, 70.0, -0.55) + 0.35 * (random.uniform() - 0.5)))
        .collect();
    let (mut hubble, mut braking, mut sum) = (70.0, -0.5, 0.0);
    let mut current = log_likelihood(&data, hubble, braking);
    let steps = 2_500_000;
    for _ in 0..steps {
        let h = hubble + random.uniform() - 0.5;
        let q = braking + 0.2 * (random.uniform() - 0.5);
        let proposed = log_likelihood(&data, h, q);
        if random.uniform().ln() < proposed - current {
            (hubble, braking, current) = (h, q, proposed);
        }
        sum += hubble;
    }
    println!("H0 {:.3}", sum / f64::from(steps));
}
