# frozen_string_literal: true

require_relative "reference"

# `tokens: :names`
class MadisonNamesTest < Minitest::Test
  def score(a, b) = Madison::Index.new.add(1, a).search(b).dig(0, 1) || 0
  def tokens(text) = Madison::Index.new.add(1, text).explain(text, 1).keys.sort

  def test_accents_width_case_and_punctuation_are_ignored
    [["Café Müller", "CAFE MULLER", "Cafe\u0301 Mu\u0308ller", "Ｃａｆｅ\u3000Ｍｕｌｌｅｒ", "(café), müller!"],
     ["O'Brien", "O’Brien", "OBrien"], ["A.C.M.E.", "acme"], ["Smith-Jones", "Smith Jones", "Jones,Smith"],
     %w[Straße STRASSE], %w[Łódź lodz], %w[KX-108 kx108], %w[ﾄｳｷｮｳ トウキョウ とうきょう], %w[ΟΔΟΣ οδός],
     ["北京 大学", "北京大学"]].each do |first, *others|
      others.each { assert_equal tokens(first), tokens(_1), _1 }
    end
  end

  def test_tokens_are_as_documented
    assert_equal [" ab", "ab "], tokens("Ab")
    assert_equal %w[东 东京 京], tokens("东京")
    assert_empty tokens("?! …")
  end

  def test_scripts_without_spaces_match_in_part
    [%w[北京大学第一医院 北京大学医院 上海交通银行], %w[東京電力株式会社 東京電力 大阪ガス],
     %w[ธนาคารกรุงเทพจำกัด ธนาคารกรุงเทพ โรงพยาบาลศิริราช]].each do |name, near, far|
      assert_operator score(name, near), :>, 0.5
      assert_operator score(name, far), :<, 0.1
    end
  end

  def test_a_matrix_takes_them
    assert_equal [[0, 2]], Madison::Matrix.from_texts(["Zoë", "Zola", "ZOE."], tokens: :names).groups(min_score: 1)
  end
end
