use super::*;

const WIDTH: usize = 8;
const WORDS: [&str; 7] = ["[UNK]", "[CLS]", "[SEP]", "car", "auto", "##mobile", "reef"];

/// A BERT with no layers, in which "car" and the pieces of "automobile" point the same way.
fn model_file(name: &str) -> Vec<u8> {
    let axis = |index: usize| (0..WIDTH).map(move |at| f32::from(at == index) - f32::from(at == index + 1));
    let words: Vec<f32> = [WIDTH, WIDTH, WIDTH, 0, 0, 0, 2].into_iter().flat_map(axis).collect();
    let tensors = [
        ("word_embeddings.weight", words),
        ("position_embeddings.weight", vec![0.0; 16 * WIDTH]),
        ("token_type_embeddings.weight", vec![0.0; WIDTH]),
        ("LayerNorm.weight", vec![1.0; WIDTH]),
        ("LayerNorm.bias", vec![0.0; WIDTH]),
    ];
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, values) in tensors {
        let offsets = [data.len(), data.len() + 4 * values.len()];
        header[format!("embeddings.{name}")] =
            json!({"dtype": "F32", "shape": [values.len()], "data_offsets": offsets});
        data.extend(values.into_iter().flat_map(f32::to_le_bytes));
    }
    let header = header.to_string().into_bytes();
    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": 1, "num_hidden_layers": 0, "num_attention_heads": 1,
        "max_position_embeddings": 16, "vocab_size": WORDS.len(), "layer_norm_eps": 1e-12,
    });
    match name {
        "config.json" => config.to_string().into(),
        "vocab.txt" => WORDS.join("\n").into(),
        _ => [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat(),
    }
}

fn user_of(hub: &Server) -> User {
    let user =
        user_with(&[json!({"id": "synonym", "title": "The Automobile"}), json!({"id": "other", "title": "A reef"})]);
    user.set("librarian.embedding_model", "tiny/bert").set("librarian.cache_dir", "cache").env("HF_ENDPOINT", &hub.url)
}

const CARS: [&str; 5] = ["scout", "--topic", "car", "--corpus", "papers.jsonl"];

#[test]
fn meaning_finds_a_synonym_and_model_and_embeddings_are_kept() {
    let hub = Server::start(|request| {
        Reply::new(200, model_file(request.path.strip_prefix("/tiny/bert/resolve/main/").unwrap()))
    });
    let user = user_of(&hub);
    assert_eq!(ids(&user.json(&CARS)), ["synonym"]);

    // As a kill in the middle of a write would leave it.
    let cache = std::fs::read_dir(user.path("cache/embeddings")).unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&cache).unwrap();
    std::fs::write(&cache, &whole[..whole.len() - 3]).unwrap();
    assert_eq!(ids(&user.json(&CARS)), ["synonym"]);
    assert_eq!(std::fs::read(&cache).unwrap(), whole);

    user.write("cache/models/tiny/bert/vocab.txt", "a model that can no longer be loaded");
    assert_eq!(ids(&user.json(&CARS)), ["synonym"]);
    assert_eq!(hub.requests().len(), 3);
}

#[test]
fn without_its_model_the_scout_ranks_by_words_and_says_so() {
    let hub = Server::start(|_| Reply::new(200, "<!doctype html>Sign in to this network"));
    let user = user_of(&hub);
    let outcome = user.json(&["scout", "--topic", "reef", "--corpus", "papers.jsonl"]);
    assert_eq!(ids(&outcome), ["other"]);
    assert!(artifact(&outcome, "report.md").contains("ranked without embeddings"));
    assert!(!user.path("cache/models").exists());
}
