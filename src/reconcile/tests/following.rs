//! Threads stay with their code as it is shifted, laid out anew, moved, copied and split.

use super::*;
use crate::model::{Text, TextRecord};

#[test]
fn a_shift_is_routine_and_stores_no_text_again() {
    let mut project = linted_shop();
    let before = project.threads[0].clone();
    project.edit("shop.py", "import json\n", "import json\nimport os\n");
    assert_eq!(project.lint("eval"), ["continuing"]);
    assert_eq!(project.entries[0].detail, None);
    let (Text::Fresh(was), Text::Fresh(now)) = (&before.text, &project.threads[0].text) else {
        panic!("the texts were never stored");
    };
    assert!(Arc::ptr_eq(was, now));
    assert_eq!(project.threads[0].code_hash, before.code_hash);
}

#[test]
fn layout_quotes_line_ends_and_a_byte_order_mark_change_nothing() {
    let mut project = Project::with(&[("a.py", "x = run(eval('1'), eval('2'))\n")]);
    project.lint("eval");
    project.write("a.py", "\u{feff}x = run(\r\n    eval(\"1\"),\r\n    eval(\"2\"),\r\n)\r\n");
    assert_eq!(project.lint("eval"), ["continuing"; 2]);
    assert_eq!(project.places(), ["a.py:2", "a.py:3"]);
    assert_eq!(project.evidence(), [&Evidence::SameCode; 2]);
}

#[test]
fn the_copy_under_a_new_name_is_the_new_one() {
    let mut project = linted_shop();
    let copy = LOAD.replace("load", "reload");
    project.edit("shop.py", "def load", &format!("{copy}\n\ndef load"));
    assert_eq!(project.lint("eval"), ["new", "continuing"]);
}

#[test]
fn a_function_is_followed_when_it_is_moved_renamed_and_edited_at_once() {
    let mut project = linted_shop();
    project.edit("shop.py", LOAD, "");
    let moved = LOAD.replace("load", "parse").replace("    return", "    log(order)\n    return");
    project.write("parsing.py", &format!("import logging\n\n{moved}"));
    assert_eq!(project.lint("eval"), ["continuing"]);
    assert_eq!(project.places(), ["parsing.py:5"]);
    assert!(project.evidence().contains(&&Evidence::Moved));
}

const INLINE: &str = "\
function save(user, cart) {
  audit(user);
  const rule = cart.coupon.rule.trim();
  const discount = eval(rule + ';' + cart.total);
  cart.total -= Math.min(discount, cart.total);
  store(user, cart);
}
";

const EXTRACTED: &str = "\
function save(user, cart) {
  audit(user);
  applyCoupon(cart);
  store(user, cart);
}

const applyCoupon = (basket) => {
  const rule = basket.coupon.rule.trim();
  const discount = eval(rule + ';' + basket.total);
  basket.total -= Math.min(discount, basket.total);
};
";

#[test]
fn code_is_followed_when_it_is_extracted_with_other_names_and_inlined_again() {
    let mut project = Project::with(&[("cart.js", INLINE)]);
    project.lint("eval");
    for (text, scope) in [(EXTRACTED, "applyCoupon"), (INLINE, "save")] {
        project.write("cart.js", text);
        assert_eq!(project.lint("eval"), ["continuing"]);
        assert_eq!(project.threads[0].text.claim().scope.as_deref(), Some(scope));
    }
}

#[test]
fn of_two_identical_lines_the_fixed_one_is_resolved() {
    let twice = format!("{LOAD}\n{}", LOAD.replace("load", "reload"));
    let mut project = Project::with(&[("a.py", &twice)]);
    project.lint("eval");
    project.edit("a.py", "eval", "json.loads");
    project.lint("eval");
    assert_eq!(project.standings(), ["resolved", "open"]);
}

#[test]
fn a_reverted_fix_recurs_even_after_a_rename() {
    let mut project = linted_shop();
    project.edit("shop.py", "eval", "json.loads");
    assert_eq!(project.lint("eval"), ["resolved"]);
    project.write("store.py", &project.read("shop.py"));
    project.remove("shop.py");
    assert!(project.lint("eval").is_empty());
    project.write("store.py", SHOP);
    assert_eq!(project.lint("eval"), ["recurred"]);
    assert_eq!(project.threads[0].returns, 1);
}

#[test]
fn without_the_old_file_the_excerpt_finds_the_code() {
    let mut project = sampled_shop();
    project.edit("shop.py", "import json\n", "import json\nimport os\nimport sys\n");
    project.prune();
    assert_eq!(project.sampled(vec![]), ["carried"]);
    assert_eq!(project.places(), ["shop.py:8"]);

    project.edit("shop.py", LOAD, "");
    project.write("other.py", LOAD);
    project.prune();
    assert_eq!(project.sampled(vec![]), ["carried"]);
    assert_eq!(project.places(), ["other.py:3"]);
}

#[test]
fn without_the_old_file_identical_lines_keep_their_order() {
    let mut project = Project::with(&[("a.py", &"eval(x)\n".repeat(200))]);
    project.lint("eval");
    project.edit("a.py", "eval", "import os\neval");
    project.prune();
    project.lint("eval");
    let expected: Vec<String> = (2..202).map(|line| format!("a.py:{line}")).collect();
    assert_eq!(project.places(), expected);
}

#[test]
fn a_thread_whose_text_is_not_in_this_clone_continues_by_its_place() {
    let mut project = linted_shop();
    project.threads[0].text = Text::Stored(TextRecord::withheld(RecordId::of(["text"])), 0);
    project.edit("shop.py", "import json\n", "");
    assert_eq!(project.lint("eval"), ["continuing"]);
}

#[test]
fn a_read_maps_places_and_changes_nothing_else() {
    let mut project = sampled_shop();
    let before = project.threads[0].clone();
    project.edit("shop.py", "import json\n", "");
    project.note_changes();
    let mut threads = project.threads.clone();
    crate::reconcile::project(&mut threads, &project);
    assert_eq!(threads[0].line(), Some(5));
    assert_eq!(Thread { place: before.place.clone(), ..threads[0].clone() }, before);
}

#[test]
fn scopes_are_named_in_each_family_of_languages() {
    let samples = [
        (
            "a.py",
            "class A:\n    @cached\n    async def f(\n        x,\n    ):\n        HERE\n",
            "A.f",
        ),
        ("a.py", "def f():\n    s = '''\ndef g():\n'''\n    HERE\n", "f"),
        (
            "a.rs",
            "impl<T> Show for A<T> {\n    pub(crate) fn f<'a>() {\n        HERE\n    }\n}\n",
            "A.f",
        ),
        ("a.go", "func (c *Cart) Total() int {\n\tif x {\n\t\tHERE\n\t}\n}\n", "Total"),
        ("a.c", "static int *f(void)\n{\n#if X\n  while (x) {\n    HERE\n  }\n}\n", "f"),
        ("A.java", "class A {\n  public void f(int x) throws E {\n    HERE\n  }\n}\n", "A.f"),
        ("a.ts", "export class A {\n  async f(x: X) {\n    x.map((y) => {\n      HERE\n", "A.f"),
        ("a.rb", "module A\n  def self.f\n    HERE\n  end\nend\n", "A.f"),
        ("a.sh", "f() {\n  cat <<EOF >a # one\ng() {\nEOF\n  HERE\n}\n", "f"),
        ("a.sh", "f() {\r\n  cat <<-'A' << \\B\r\ng\r\n\tA\r\nh\r\nB\r\n  HERE\r\n}\r\n", "f"),
        ("a.sh", "f() {\n  x=\"$(cat <<EOF\ntext\nEOF\n  )\"\n  HERE\n}\n", "f"),
        ("a.sh", "f() {\n  echo $((1 << n)) <<< g\n}\ng\nh() {\n  HERE\n}\n", "h"),
        ("a.rb", "def f\n  run(<<~SQL, 1)\ndef g\n  SQL\n  HERE\nend\n", "f"),
        ("a.rb", "def f\n  list << item\nend\ndef g\n  HERE\n  item\nend\n", "g"),
        ("a.php", "function f() {\n  g(<<<'X'\nfunction h() {\nXY\nX, 1);\n  HERE\n}\n", "f"),
        ("run", "#!/usr/bin/env bash\nf() {\n  echo ${#x}\n  HERE\n}\n", "f"),
    ];
    for (path, text, scope) in samples {
        let mut project = Project::with(&[(path, text)]);
        project.lint("HERE");
        assert_eq!(project.threads[0].text.claim().scope.as_deref(), Some(scope), "{text}");
    }
}
