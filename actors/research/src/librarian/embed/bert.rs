//! A BERT encoder with mean pooling, as sentence-transformers models use it.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::{
    linear::{IntegerGemm, Linear},
    tokenizer::Tokenizer,
};
use crate::librarian::rank::scores::add;

/// all-MiniLM-L6-v2 was trained on texts of this length, and the title and opening say what a paper is about.
pub const MAX_TOKENS: usize = 128;

#[derive(Deserialize)]
pub struct Config {
    model_type: String,
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    vocab_size: usize,
    layer_norm_eps: f32,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let config: Self = serde_json::from_slice(&fs::read(folder.join("config.json"))?).context("bad config.json")?;
        ensure!(config.model_type == "bert", "it is a {} model, and only BERT models work", config.model_type);
        let sizes = [config.hidden_size, config.intermediate_size, config.max_position_embeddings / 2];
        let fits = sizes.iter().all(|size| (1..=1 << 16).contains(size));
        ensure!(
            fits && config.hidden_size.is_multiple_of(config.num_attention_heads),
            "config.json has impossible sizes"
        );
        Ok(config)
    }
}

pub struct Bert {
    config: Config,
    tokenizer: Tokenizer,
    words: Vec<f32>,
    /// With the first segment's embedding added to each.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    integers: IntegerGemm,
    floats: GemmExecutor,
}

struct Layer {
    query_key_value: Linear,
    attended: Linear,
    attended_norm: Norm,
    widen: Linear,
    narrow: Linear,
    norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

struct Weights<'a>(SafeTensors<'a>);

impl Weights<'_> {
    fn floats(&self, name: &str, count: usize) -> Result<Vec<f32>> {
        let tensor = self.0.tensor(name).with_context(|| format!("model.safetensors has no {name}"))?;
        let (numbers, _) = tensor.data().as_chunks();
        ensure!(tensor.dtype() == Dtype::F32 && numbers.len() >= count, "{name} is not {count} 32-bit floats");
        Ok(numbers[..count].iter().copied().map(f32::from_le_bytes).collect())
    }

    fn norm(&self, name: &str, width: usize) -> Result<Norm> {
        let part = |part| self.floats(&format!("{name}.LayerNorm.{part}"), width);
        Ok(Norm { scale: part("weight")?, bias: part("bias")? })
    }

    /// Several names make one layer with their outputs side by side.
    fn linear(&self, gemm: &IntegerGemm, names: &[String], inputs: usize, outputs: usize) -> Result<Linear> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(self.floats(&format!("{name}.weight"), inputs * outputs)?);
            bias.extend(self.floats(&format!("{name}.bias"), outputs)?);
        }
        Ok(Linear::new(gemm, &weights, bias))
    }
}

impl Bert {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = Config::read(folder)?;
        let vocabulary = fs::read_to_string(folder.join("vocab.txt"))?;
        ensure!(vocabulary.lines().count() <= config.vocab_size, "vocab.txt is longer than config.json says");
        let bytes = fs::read(folder.join("model.safetensors"))?;
        let weights = Weights(SafeTensors::deserialize(&bytes).context("bad model.safetensors")?);
        let (width, wide, integers) = (config.hidden_size, config.intermediate_size, IntegerGemm::new());

        let layer = |number| -> Result<Layer> {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let attention = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
            Ok(Layer {
                query_key_value: weights.linear(&integers, &attention, width, width)?,
                attended: weights.linear(&integers, &[name("attention.output.dense")], width, width)?,
                attended_norm: weights.norm(&name("attention.output"), width)?,
                widen: weights.linear(&integers, &[name("intermediate.dense")], width, wide)?,
                narrow: weights.linear(&integers, &[name("output.dense")], wide, width)?,
                norm: weights.norm(&name("output"), width)?,
            })
        };
        let embeddings = |kind, rows: usize| {
            weights.floats(&format!("embeddings.{kind}_embeddings.weight"), rows.saturating_mul(width))
        };
        let mut positions = embeddings("position", config.max_position_embeddings.min(MAX_TOKENS))?;
        let segment = embeddings("token_type", 1)?;
        positions.chunks_mut(width).for_each(|position| add(position, &segment, 1.0));
        Ok(Self {
            tokenizer: Tokenizer::new(&vocabulary)?,
            words: embeddings("word", config.vocab_size)?,
            positions,
            norm: weights.norm("embeddings", width)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            floats: GemmExecutor::new(),
            integers,
            config,
        })
    }

    /// The direction of the text's meaning; its length means nothing.
    pub fn embed(&self, text: &str) -> Vec<f32> {
        let width = self.config.hidden_size;
        let tokens = self.tokenizer.encode(text, self.positions.len() / width);
        let mut state: Vec<f32> =
            tokens.iter().flat_map(|token| &self.words[token * width..][..width]).copied().collect();
        self.add_and_normalise(&mut state, &self.positions, &self.norm);
        for layer in &self.layers {
            let context = self.attend(&layer.query_key_value.apply(&self.integers, &state), tokens.len());
            self.add_and_normalise(&mut state, &layer.attended.apply(&self.integers, &context), &layer.attended_norm);
            let mut wide = layer.widen.apply(&self.integers, &state);
            Gelu {}.map_mut(&mut wide);
            self.add_and_normalise(&mut state, &layer.narrow.apply(&self.integers, &wide), &layer.norm);
        }
        let mut pooled = vec![0.0; width];
        state.chunks(width).for_each(|token| add(&mut pooled, token, 1.0));
        pooled
    }

    fn attend(&self, query_key_value: &[f32], tokens: usize) -> Vec<f32> {
        let width = self.config.hidden_size;
        let size = width / self.config.num_attention_heads;
        let columns = |start| {
            NdTensorView::from_slice_with_strides([tokens, size], &query_key_value[start..], [3 * width, 1])
                .expect("a head lies inside its rows")
        };
        let multiply = |output: &mut [f32], left: NdTensorView<f32, 2>, right: NdTensorView<f32, 2>, alpha| {
            let options = GemmOptions { alpha, ..GemmOptions::default() };
            self.floats
                .gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
                .expect("shapes agree");
        };
        let mut context = vec![0.0; tokens * width];
        let (mut attention, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * size]);
        for head in (0..width).step_by(size) {
            multiply(&mut attention, columns(head), columns(width + head).transposed(), (size as f32).sqrt().recip());
            for row in attention.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            multiply(
                &mut mixed,
                NdTensorView::from_data([tokens, tokens], &attention[..]),
                columns(2 * width + head),
                1.0,
            );
            for (row, part) in context.chunks_mut(width).zip(mixed.chunks(size)) {
                row[head..head + size].copy_from_slice(part);
            }
        }
        context
    }

    fn add_and_normalise(&self, state: &mut [f32], change: &[f32], norm: &Norm) {
        add(state, change, 1.0);
        for token in state.chunks_mut(self.config.hidden_size) {
            let mean = Sum::new(token).dispatch() / token.len() as f32;
            let variance = SumSquareSub::new(token, mean).dispatch() / token.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.config.layer_norm_eps).sqrt().recip(),
                element_scale: Some(&norm.scale),
                bias: 0.0,
                element_bias: Some(&norm.bias),
            };
            Normalize::new_mut(token, options).dispatch();
        }
    }
}
