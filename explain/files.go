package explain

import (
	"errors"

	"github.com/argo-timeouts/argo-timeouts/manifest"
)

// Files makes a plan of each object in the files. The error tells of documents
// that cannot be read and of objects that would be refused, which get no plan.
func Files(files []*manifest.File, options Options) ([]*Plan, error) {
	set := manifest.NewSet(manifest.Objects(files))
	errs := []error{manifest.Err(files)}
	var plans []*Plan
	for _, object := range set.Objects {
		err := object.Err()
		if object.Cron != nil {
			if _, bad := ReadSchedule(object, options.Now); bad != nil {
				err = errors.Join(err, bad)
			}
		}
		if errs = append(errs, err); err == nil {
			plans = append(plans, New(set, object, options))
		}
	}
	return plans, errors.Join(errs...)
}
