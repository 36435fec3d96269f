//! The engines that this process runs, and which of them a beast belongs to.

use std::sync::{Arc, PoisonError, RwLock};

use neuler_brain::Setup;

use crate::engine::{Engine, EngineError};
use crate::nats::Bus;
use crate::settings::Settings;

pub struct Fleet {
    pub settings: Settings,
    /// In a cluster, the way to the partitions that other daemons hold.
    pub peers: Option<Bus>,
    /// The genomes as they were last read.
    setup: RwLock<Setup>,
    /// By partition. One machine has one.
    engines: RwLock<Arc<[Option<Arc<Engine>>]>>,
}

impl Fleet {
    pub fn single(settings: Settings, engine: Arc<Engine>) -> Self {
        Self {
            settings,
            peers: None,
            setup: RwLock::new(engine.world().setup.clone()),
            engines: RwLock::new([Some(engine)].into()),
        }
    }

    pub fn clustered(settings: Settings, setup: Setup, peers: Bus, partitions: usize) -> Self {
        Self {
            settings,
            peers: Some(peers),
            setup: RwLock::new(setup),
            engines: RwLock::new(vec![None; partitions].into()),
        }
    }

    pub fn setup(&self) -> Setup {
        self.setup.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Reads the settings and the genomes again. If one is bad, nothing changes.
    pub fn reread_setup(&self) -> anyhow::Result<Setup> {
        let setup = self.settings.sources.load()?.setup()?;
        *self.setup.write().unwrap_or_else(PoisonError::into_inner) = setup.clone();
        Ok(setup)
    }

    pub fn engines(&self) -> Arc<[Option<Arc<Engine>>]> {
        self.engines.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn held(&self) -> Vec<Arc<Engine>> {
        self.engines().iter().flatten().cloned().collect()
    }

    pub fn set(&self, partition: usize, engine: Option<Arc<Engine>>) {
        let mut engines = self.engines.write().unwrap_or_else(PoisonError::into_inner);
        let mut changed = engines.to_vec();
        changed[partition] = engine;
        *engines = changed.into();
    }

    pub fn partitions(&self) -> usize {
        self.engines().len()
    }

    pub async fn close(&self) -> Result<(), EngineError> {
        for engine in self.held() {
            engine.core.lock().await.close().await?;
        }
        Ok(())
    }
}

/// Stored clusters depend on this, so it can never change.
pub fn partition_of(beast: &str, partitions: usize) -> usize {
    if partitions == 1 { 0 } else { crc32fast::hash(beast.as_bytes()) as usize % partitions }
}
