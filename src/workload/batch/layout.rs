//! How large a batch is, and which partitions it touches.

use std::collections::HashSet;

use rand::{Rng, RngExt};
use rand_distr::{StandardNormal, Zipf};

use crate::model::Key;
use crate::profile::{Batch, Size, SizeDistribution};
use crate::workload::Context;
use crate::workload::catalogue::table_name;

/// Draws for each partition, in search of one on the same replica, before any will do.
const DRAWS: usize = 200;

pub fn draw_size(Size { min, max, distribution }: Size, random: &mut impl Rng) -> u32 {
    let width = f64::from(max - min);
    match distribution {
        _ if min == max => min,
        SizeDistribution::Uniform => random.random_range(min..=max),
        SizeDistribution::Normal => {
            let offset = width / 2.0 + width / 6.0 * random.sample::<f64, _>(StandardNormal);
            min + offset.round().clamp(0.0, width) as u32
        }
        SizeDistribution::Zipf => Zipf::new(width + 1.0, 1.0).map_or(min, |zipf| min + random.sample(zipf) as u32 - 1),
    }
}

/// The batch's rows, and its distinct keys. Row N goes to key N, counted round and round.
pub fn draw(context: &Context, settings: &Batch, table: &str) -> (u32, Box<[u32]>) {
    let table = table_name(table, context.worker.mix.plan.transactional_mode);
    let size = draw_size(settings.size, &mut *context.worker.random.borrow_mut());
    let count = size.min(settings.partitions) as usize;
    let replica = |key: Key| {
        context.worker.connection.primary_replica(&context.worker.mix.plan.keyspace, &table, context.partition(key))
    };
    let first = context.choose_key();
    let wanted = settings.group_by_replica.then(|| replica(first));

    let (mut keys, mut taken) = (vec![first.index as u32], HashSet::from([first.index]));
    while keys.len() < count {
        let mut key = context.choose_key();
        for draw in 0.. {
            if !taken.contains(&key.index) && (draw >= DRAWS || wanted.is_none_or(|wanted| replica(key) == wanted)) {
                break;
            }
            key = context.key_after(key);
        }
        taken.insert(key.index);
        keys.push(key.index as u32);
    }
    (size, keys.into())
}

/// How many of `size` rows go to the key at `place` among `keys`.
pub fn rows_at(size: u32, keys: usize, place: usize) -> usize {
    (size as usize - place).div_ceil(keys)
}

#[test]
fn sizes_stay_in_range_and_have_their_shape() {
    use rand::SeedableRng;
    let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
    for (distribution, expected) in [
        (SizeDistribution::Uniform, [0.25; 4]),
        (SizeDistribution::Normal, [0.023, 0.477, 0.477, 0.023]),
        (SizeDistribution::Zipf, [0.48, 0.24, 0.16, 0.12]),
    ] {
        let mut shares = [0.0_f64; 4];
        (0..100_000)
            .for_each(|_| shares[draw_size(Size { min: 5, max: 8, distribution }, &mut random) as usize - 5] += 1e-5);
        assert!(shares.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01), "{distribution}: {shares:?}");
    }
}
