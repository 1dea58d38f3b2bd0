# frozen_string_literal: true

require_relative "numo_helper"
load File.join(__dir__, "check")

class NumoRecordedTest < NumoTest
  # docs/numo.md says why these are left.
  NUMO_BUGS = [/Complex.*NMath\.exp10/, /NAN; v\.median\z/].freeze

  def test_every_recorded_call_gives_what_numo_did
    cases = File.readlines(fixture("numo", "cases.jsonl")).map { JSON.parse(_1).values_at("code", "result") }
    differing = unwarned { cases.reject { |code, result| NumoCases.agrees?(code, result, NumoCases.run(code)) } }

    assert_operator cases.size, :>, 2000
    assert_empty differing.map(&:first).grep_v(Regexp.union(NUMO_BUGS)).first(9)
  end

  def test_the_right_answers_where_numo_has_a_bug
    assert_in_delta 0, (NMath.exp10(DComplex[1 + 2i])[0] - (10**(1 + 2i))).abs, 1e-13
    assert_equal(-0.125, DFloat[-1.25, -1.75, NAN, 1.5, 1].median)
  end

  def test_every_public_name_is_there
    names = File.readlines(fixture("numo", "surface.tsv"), chomp: true).drop(1).map { _1.split("\t") }
    missing = names.reject do |owner, kind, name|
      Object.const_get(owner).then { kind == "class" ? _1.respond_to?(name) : _1.public_method_defined?(name) }
    end
    assert_empty missing
  end
end
