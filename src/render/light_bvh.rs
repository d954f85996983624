//! The hierarchy over an emitter's proxies, as `kernels/shading/emitter.cl` reads it.

use crate::gpu::layout::{device_struct, float3};
use crate::math::{Aabb, Bvh};
use crate::sdf::Emitter;

device_struct! {
    /// A proxy, or two children that follow it.
    struct EmitterNode {
        /// A ball that holds it.
        centre: [f32; 3],
        radius: f32,
        /// A proxy's box.
        x_axis: [f32; 3],
        half_x: f32,
        y_axis: [f32; 3],
        half_y: f32,
        z_axis: [f32; 3],
        half_z: f32,
        intensity: f32,
        descendants: u32,
        /// Whether it is a proxy, and that is its ball.
        is_ball: u32,
        unused: u32,
    }
}

pub(super) fn nodes(Emitter { proxies, .. }: &Emitter) -> Vec<EmitterNode> {
    let boxes = proxies.iter().map(|(proxy, _)| Aabb::cube(proxy.radius()).moved(proxy.centre));
    let bvh = Bvh::of(&boxes.collect::<Vec<_>>());
    let node = |at: usize| {
        let (own, subtree) = (bvh.nodes[at], &bvh.nodes[at..bvh.nodes[at].end]);
        let held = || subtree.iter().filter_map(|node| node.item).map(|item| &proxies[item]);
        let centre = own.aabb.centre();
        let reaches = held().map(|(proxy, _)| (proxy.centre - centre).norm() + proxy.radius());
        let ball = EmitterNode {
            centre: float3(centre),
            radius: reaches.fold(0.0, f64::max) as f32,
            intensity: held().map(|(_, intensity)| intensity).sum::<f64>() as f32,
            descendants: subtree.len() as u32 - 1,
            ..EmitterNode::default()
        };
        let Some((proxy, _)) = own.item.map(|item| proxies[item]) else { return ball };
        let [x_axis, y_axis, z_axis] = [0, 1, 2].map(|row| float3(proxy.axes.row(row).transpose()));
        let [half_x, half_y, half_z] = float3(proxy.half_sides);
        EmitterNode {
            x_axis,
            half_x,
            y_axis,
            half_y,
            z_axis,
            half_z,
            is_ball: proxy.is_ball.into(),
            ..ball
        }
    };
    (0..bvh.nodes.len()).map(node).collect()
}
