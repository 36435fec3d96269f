use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use bytesize::ByteSize;
use neuler_lab::{Dataset, Recorded, Settings, Verdict};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::{Experiment, assert_says, cache, script};

/// Answers `count` requests with `body`, then stops listening.
fn serve(body: Vec<u8>, count: usize) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mnist.npz", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten().take(count) {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            client.write_all(&body).unwrap();
        }
    });
    url
}

/// Real digits in the layout of the full data set.
async fn mnist_subset() -> Vec<u8> {
    let subset = cache().join("mnist-subset.npz");
    if !subset.exists() {
        Experiment::synthetic().await;
        let environments = std::fs::read_dir(cache().join("python")).unwrap().flatten().map(|entry| entry.path());
        let environment = environments.into_iter().find(|path| path.join("installed.txt").exists()).unwrap();
        let maker = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench/verdicts/mnist_subset.py");
        assert!(Command::new(environment.join("bin/python")).arg(maker).arg(&subset).status().unwrap().success());
    }
    std::fs::read(subset).unwrap()
}

#[tokio::test]
async fn mnist_is_fetched_once_and_checked() {
    let digits = mnist_subset().await;
    let _ = std::fs::remove_file(cache().join("datasets/mnist.npz"));
    let mnist_sha256 = format!("{:x}", Sha256::digest(&digits));
    let settings = Settings { mnist_url: serve(digits, 2), ..Settings::default() };
    assert_says(Experiment::on(Dataset::Mnist, &settings).await.err().unwrap(), "research.lab.mnist_sha256");
    assert!(!cache().join("datasets/mnist.npz").exists());

    let settings = Settings { mnist_sha256, ..settings };
    Experiment::on(Dataset::Mnist, &settings).await.unwrap();
    let experiment =
        Experiment::on(Dataset::Mnist, &settings).await.expect("the server has gone, but the file is cached");
    let described = experiment.lab.describe(&experiment.plan.data, experiment.folder.path()).await.unwrap();
    assert_says(described, "x_train: uint8 (4000, 28, 28)");

    let more_examples = "import numpy as np, os
from sklearn.neighbors import KNeighborsClassifier
data = np.load(os.environ['NEULER_DATASET'])
def accuracy(count):
    rows = rng.sample(range(4000), count)
    model = KNeighborsClassifier(1).fit(data['x_train'][rows].reshape(count, -1) / 255, data['y_train'][rows])
    return model.score(data['x_test'].reshape(-1, 784) / 255, data['y_test'])
";
    let results = experiment.run(&(more_examples.to_owned() + &script("accuracy(20)", "accuracy(500)"))).await;
    assert_eq!(results.analysis.verdict, Verdict::Confirmed, "{results:?}");
    assert!(results.analysis.estimate.unwrap().treatment > 0.75);
}

#[tokio::test]
async fn a_private_folder_is_copied_without_its_hidden_files() {
    let source = TempDir::new().unwrap();
    let folder = source.path().join("my data");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("values.txt"), "7").unwrap();
    std::fs::write(folder.join(".env"), "KEY=1").unwrap();
    std::fs::set_permissions(folder.join("values.txt"), PermissionsExt::from_mode(0o600)).unwrap();
    let experiment = Experiment::on(Dataset::Files(folder), &Settings::default()).await.unwrap();
    drop(source);

    let reads = "seed + int(open(os.environ['NEULER_DATASET'] + '/values.txt').read())";
    let results = experiment.run(&script("len(os.listdir(os.environ['NEULER_DATASET']))", reads)).await;
    assert_eq!((results.seeds[0].baseline, results.seeds[0].treatment), (1.0, 7.0));

    std::fs::write(experiment.folder.path().join("data/my data/values.txt"), "8").unwrap();
    let rerun = Recorded::read(experiment.folder.path()).unwrap().rerun(&experiment.lab, &|_| {}).await;
    assert_says(rerun.unwrap_err(), "has changed");
}

#[tokio::test]
async fn unusable_data_is_refused_with_the_cause() {
    let source = TempDir::new().unwrap();
    let path = |name: &str| source.path().join(name);
    std::fs::write(path("empty.csv"), "").unwrap();
    std::fs::write(path("large.csv"), [b'1'; 1025]).unwrap();
    std::fs::create_dir(path("linked")).unwrap();
    std::os::unix::fs::symlink(path("large.csv"), path("linked/link")).unwrap();
    let settings = Settings { max_dataset: ByteSize::kib(1), ..Settings::default() };
    for (name, cause) in [
        ("absent.csv", "No such file"),
        ("empty.csv", "it is empty"),
        ("large.csv", "research.lab.max_dataset"),
        ("linked", "is a link"),
    ] {
        assert_says(Experiment::on(Dataset::Files(path(name)), &settings).await.err().unwrap(), cause);
    }
}
