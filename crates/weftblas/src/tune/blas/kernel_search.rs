//! The search among one kernel's configurations for one key.

use std::sync::Arc;

use weftblas_cl::DeviceInfo;
use weftblas_search::{Point, Search, Space};

use crate::family::{Config, Kernel, Key};

pub fn point(config: &Config) -> Point {
    config.values().iter().map(|&value| value.into()).collect()
}

pub fn config_at(kernel: &'static Kernel, point: &[u32]) -> Option<Config> {
    let values: arrayvec::ArrayVec<u16, 16> = point.iter().map(|&value| value as u16).collect();
    Config::new(kernel, &values)
}

pub struct KernelSearch {
    pub kernel: &'static Kernel,
    pub asked: usize,
    pub exhausted: bool,
    search: Search,
}

impl KernelSearch {
    pub fn new(info: &Arc<DeviceInfo>, key: Key, kernel: &'static Kernel) -> Self {
        let info = Arc::clone(info);
        let mut space = Space::new().constraint(move |point: &[u32]| {
            config_at(kernel, point).is_some_and(|config| key.family.accepts(&info, &key, &config))
        });
        for param in kernel.params {
            space = space.parameter(param.name, param.values.iter().map(|&value| value.into()));
        }
        Self {
            kernel,
            asked: 0,
            exhausted: false,
            search: Search::new(space, fastrand::u64(..)),
        }
    }

    pub fn ask(&mut self) -> Option<Config> {
        let point = self.search.ask(1).pop();
        let config = point.and_then(|point| config_at(self.kernel, &point));
        self.asked += 1;
        self.exhausted = config.is_none();
        config
    }

    /// Takes in a time or a failure, if `config` lies in this search's space.
    pub fn tell(&mut self, config: &Config, seconds: Option<f64>) {
        if config.kernel == self.kernel && self.search.space().allows(&point(config)) {
            self.search.tell(point(config), seconds);
        }
    }
}
