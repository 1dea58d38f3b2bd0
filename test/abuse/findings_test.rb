# frozen_string_literal: true

require "test_helper"
require "rubycuda"

# What the random walk has found.
class WalkFindingsTest < Minitest::Test
  def test_neighbors_come_only_from_top_k
    refute_respond_to Madison::Neighbors, :allocate
  end

  def test_a_dimension_needs_a_matrix
    assert_raises_with(TypeError, /Matrix/) { Madison::Dimension.new([1], 0, 0) }
    assert_raises_with(TypeError, /Matrix/) { Madison::Dimension.allocate.value }
  end

  def test_a_dimension_that_holds_itself_can_be_inspected
    slot = Madison::Matrix.new(:float, 1, 1).dimensions(0, 0)
    slot.i = slot

    assert_equal "#<Madison::Dimension (Madison::Dimension, 0) outside the matrix>", slot.inspect
    assert_raises(TypeError) { slot.key }
  end

  def test_a_graph_replays_after_a_limit_changes
    assert_equal "5\n", in_process(<<~RUBY)
      require "rubycu"
      include SGC::CU
      kernels = CUModule.new.load(#{fixture("abuse", "kernels.ptx").inspect})
      graph = CUGraph.capture { kernels.function("nothing").call(block: 1) }.launch
      [[:STACK_SIZE, 0], [:STACK_SIZE, 4096], [:PRINTF_FIFO_SIZE, 64], [:MALLOC_HEAP_SIZE, 1]].each do |pair|
        CUContext.limit = pair
        graph.launch
      end
      p CUMemory.transfer(from: kernels.global("sink").first, to: Int64Buffer.new(1))[0]
    RUBY
  end

  def test_a_wrapping_cast_and_metadata_of_the_wrong_type_are_refused
    array = SGC::CU::DeviceArray.zeros(2, dtype: :float32)

    assert_raises_with(TypeError, /dtype/) { array.cast(Object.new, wrap: true) }
    assert_raises_with(TypeError, /metadata/) { SGC::CU::DeviceArray.save_safetensors("out", a: array, metadata: 0) }
  end

  def test_a_progress_that_cannot_be_called_is_refused
    matrix = Madison::Matrix.from_texts(["a b", "b"])

    assert_raises_with(TypeError, /progress/) { matrix.pairs(min_score: 0.1, progress: 4) }
  end
end
