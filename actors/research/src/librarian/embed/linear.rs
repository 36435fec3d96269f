//! A dense layer in 8-bit integers, which is several times faster than floats and loses next to nothing.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

/// Adding this leaves a small float's nearest integer in its low bits. Unlike `round`, that vectorises everywhere.
const ROUNDER: f32 = 12_582_912.0;

pub type IntegerGemm = GemmExecutor<u8, i8, i32>;

pub struct Linear {
    inputs: usize,
    weights: PackedBMatrix<i8>,
    /// For each output: what one step of its weights is worth, their sum, and its bias.
    steps: Vec<f32>,
    sums: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(gemm: &IntegerGemm, weights: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        // Processors without VNNI add two products in 16 bits, which full-range weights would overflow.
        let levels = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let (mut whole, mut steps) = (Vec::with_capacity(weights.len()), Vec::new());
        for row in weights.chunks(inputs) {
            let (least, most) = MinMax::new(row).dispatch();
            let step = most.max(-least).max(f32::EPSILON) / levels;
            whole.extend(row.iter().map(|weight| (weight / step + ROUNDER).to_bits() as i8));
            steps.push(step);
        }
        let rounded_sums = whole
            .chunks(inputs)
            .zip(&steps)
            .map(|(row, step)| row.iter().map(|&weight| i32::from(weight)).sum::<i32>() as f32 * step);
        let sums = rounded_sums.collect();
        let weights = gemm.prepack_b(NdTensorView::from_data([bias.len(), inputs], &whole[..]).transposed());
        Self { inputs, weights, steps, sums, bias }
    }

    /// `input` has a row for each token. Each row gets its own scale, since a few tokens have very large values.
    pub fn apply(&self, gemm: &IntegerGemm, input: &[f32]) -> Vec<f32> {
        let (mut whole, mut scales) = (Vec::with_capacity(input.len()), Vec::new());
        for row in input.chunks(self.inputs) {
            let (least, most) = MinMax::new(row).dispatch();
            let step = (most - least).max(f32::EPSILON) / 255.0;
            let per_step = step.recip();
            whole.extend(row.iter().map(|value| ((value - least) * per_step + ROUNDER).to_bits() as u8));
            scales.push((least, step));
        }

        let mut products = vec![0; scales.len() * self.bias.len()];
        let rows = GemmInputA::Unpacked(NdTensorView::from_data([scales.len(), self.inputs], &whole[..]));
        gemm.gemm(&mut products, rows, GemmInputB::Packed(&self.weights), GemmOptions::default())
            .expect("shapes were checked when the model was loaded");

        let mut output = Vec::with_capacity(products.len());
        for (row, (least, step)) in products.chunks(self.bias.len()).zip(scales) {
            let columns = row.iter().zip(&self.steps).zip(&self.sums).zip(&self.bias);
            output.extend(columns.map(|(((&product, weight_step), sum), bias)| {
                product as f32 * step * weight_step + least * sum + bias
            }));
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_agree_with_floats() {
        let gemm = IntegerGemm::new();
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (tokens, inputs, outputs) = (random.usize(1..20), random.usize(1..100), random.usize(1..70));
            let mut numbers = |count| (0..count).map(|_| random.f32() * 2.0 - 1.0).collect::<Vec<f32>>();
            let (weights, bias, input) = (numbers(inputs * outputs), numbers(outputs), numbers(tokens * inputs));
            let output = Linear::new(&gemm, &weights, bias.clone()).apply(&gemm, &input);
            let exact = input.chunks(inputs).flat_map(|token| {
                let dot = move |row: &[f32]| row.iter().zip(token).map(|(a, b)| a * b).sum::<f32>();
                weights.chunks(inputs).zip(&bias).map(move |(row, bias)| dot(row) + bias)
            });
            assert_eq!(output.len(), tokens * outputs);
            for (near, exact) in output.iter().zip(exact) {
                assert!((near - exact).abs() < 0.015 * (inputs as f32).sqrt(), "seed {seed}: {near} for {exact}");
            }
        }
    }
}
