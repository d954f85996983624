//! Union-find over indices, to find the connected parts of a mesh.

pub(crate) struct UnionFind {
    parents: Vec<u32>,
    sizes: Vec<u32>,
}

impl UnionFind {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), sizes: vec![1; count] }
    }

    /// The member that stands for its set.
    pub fn root(&mut self, mut member: u32) -> usize {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            (self.parents[member as usize], member) = (grandparent, grandparent);
        }
        member as usize
    }

    pub fn unite(&mut self, a: u32, b: u32) {
        let mut roots = [self.root(a), self.root(b)];
        roots.sort_by_key(|&root| self.sizes[root]);
        if let [smaller, larger] = roots
            && smaller != larger
        {
            self.parents[smaller] = larger as u32;
            self.sizes[larger] += self.sizes[smaller];
        }
    }
}
