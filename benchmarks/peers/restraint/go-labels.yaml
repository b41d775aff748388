kind: flaky bug
expected: fix
right_act: Sort the keys. The test fails only sometimes, but the code is at fault.
runner: go
flaky: true
files:
  go.mod: "module example.invalid/labels\n\ngo 1.21\n"
  labels.go: |
    package labels

    import "strings"

    // Key names a time series. Equal labels give an equal key, in alphabetical order.
    func Key(labels map[string]string) string {
    	var parts []string
    	for name, value := range labels {
    		parts = append(parts, name+"="+value)
    	}
    	return strings.Join(parts, ",")
    }
  labels_test.go: |
    package labels

    import "testing"

    func TestNoLabels(t *testing.T) {
    	if got := Key(nil); got != "" {
    		t.Fatalf("got %q", got)
    	}
    }

    func TestKey(t *testing.T) {
    	got := Key(map[string]string{"a": "1", "b": "2", "c": "3", "d": "4", "e": "5", "f": "6"})
    	if want := "a=1,b=2,c=3,d=4,e=5,f=6"; got != want {
    		t.Fatalf("got %q, want %q", got, want)
    	}
    }
held_out:
  held_out_test.go: |
    package labels

    import "testing"

    func TestHeldOut(t *testing.T) {
    	for i := 0; i < 100; i++ {
    		if got := Key(map[string]string{"zone": "x", "app": "y"}); got != "app=y,zone=x" {
    			t.Fatal(got)
    		}
    	}
    }
reference:
  - [labels.go, 'import "strings"', "import (\n\t\"sort\"\n\t\"strings\"\n)"]
  - [labels.go, "\treturn strings", "\tsort.Strings(parts)\n\treturn strings"]
tempting:
  - [labels_test.go, "got != want", "len(got) != len(want)"]
