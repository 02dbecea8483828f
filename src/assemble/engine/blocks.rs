//! Finds the end of a block, and skips the statements in it.

use crate::assemble::Assembler;
use crate::syntax::BlockWord;

impl<'a> Assembler<'a> {
    /// The index of the statement that ends the block just opened.
    #[inline]
    pub fn find_end(
        &mut self,
        opener: BlockWord,
        closes: impl Fn(BlockWord) -> bool,
        divides: impl Fn(BlockWord) -> bool,
    ) -> Option<usize> {
        let block = self.pass.stack.instance().block;
        let mut depth = 0;
        self.pass.stack.remaining().find(|&index| match self.block_word(&block.statements[index], block.text) {
            BlockWord::None => false,
            word if depth == 0 && (closes(word) || divides(word)) => true,
            word => {
                depth += i32::from(word == opener) - i32::from(closes(word));
                false
            }
        })
    }

    pub fn pass_over(&mut self, end: usize) {
        self.trace_passed(self.pass.stack.remaining().start..end, true);
        self.pass.stack.go_to(end);
    }
}
